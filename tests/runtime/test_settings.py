import pytest

from treadle_runtime.settings import SettingsError, load_settings


def test_the_environment_wins_over_the_file(tmp_path, monkeypatch):
    (tmp_path / "treadle.yaml").write_text("port: 1\nmax_steps: 2\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TREADLE_PORT", "3")
    monkeypatch.setenv("TREADLE_GATEWAY_SERVICE_HOST", "set by Kubernetes")
    settings = load_settings()
    assert (settings.port, settings.max_steps) == (3, 2)


def test_every_mistake_is_named_and_no_value_is_quoted(tmp_path, monkeypatch):
    (config := tmp_path / "c.yaml").write_text("max_step: 2\nport: many\npostgres_url: mysql://u:hunter2@db\n")
    monkeypatch.setenv("TREADLE_MODLE_URL", "x")
    monkeypatch.setenv("TREADLE_TOOL_SLOTS", "0")
    with pytest.raises(SettingsError) as raised:
        load_settings(config)
    for named in ("did you mean max_steps", "port (", "postgresql://", "did you mean model_url", "TREADLE_TOOL_SLOTS"):
        assert named in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(("content", "says"), [(None, "No such file"), ("a: [", "line 1"), ("- a", "name: value")])
def test_a_file_that_cannot_be_read(tmp_path, content, says):
    if content:
        (tmp_path / "c.yaml").write_text(content)
    with pytest.raises(SettingsError, match=says):
        load_settings(tmp_path / "c.yaml")
