"""The modelling work, on tables whose truth is known. It runs in this process, so scikit-learn is imported once."""

import subprocess
import sys
import zipfile

import duckdb
import pytest

from treadle_tools.modelling import tools, work
from treadle_tools.modelling.arguments import ExplainArguments, RecommendArguments, TrainArguments
from treadle_tools.workers.bounds import Mistake

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning", "error::FutureWarning")

HOMES = """
    SELECT i AS home_id, 'H-' || i AS code, 'a long note about home ' || i AS note, 'NO' AS country, [i] AS tags,
        if(i % 17 = 0, NULL, area) AS "floor area", age, noise, i % 2 = 0 AS garden,
        if(i % 23 = 0, NULL, ['east', 'north', 'west'][i % 3 + 1]) AS side, DATE '2020-01-01' + i::INT AS sold,
        100 * area - 50 * age + 30 * (i % 3 = 1)::INT + 30 * luck AS price,
        price > 50 AS dear, ['low', 'mid', 'top'][1 + (price > 35)::INT + (price > 65)::INT] AS band
    FROM (SELECT i, u(i, 1) AS area, u(i, 2) AS age, u(i, 3) AS noise, u(i, 4) AS luck FROM range(300) AS t(i))
"""
TARGETS = {"price", "dear", "band"}


class Desk:
    def __init__(self, folder):
        self.folder, self.file = folder, folder / "model"
        self.database = duckdb.connect()
        self.database.execute(
            "CREATE MACRO u(i, k) AS md5_number_lower(i || '/' || k) % 100000 / 100000;"
            f"CREATE VIEW homes AS {HOMES};"
            "CREATE VIEW plain AS SELECT i, u(i, 1) AS a, u(i, 2) AS b, u(i, 3) AS c FROM range(200) AS t(i)"
        )

    def table(self, sql):
        self.database.execute(f"COPY ({sql}) TO '{self.folder}/table.parquet'")
        return self.folder / "table.parquet"

    def train(self, sql, target="y", algorithm="linear", **more):
        asked = TrainArguments(data="", target=target, algorithm=algorithm, **more)
        self.details = self._noting(work.train(self.table(sql), asked, self.file))
        return self.details.results

    def train_homes(self, target, algorithm="linear"):
        return self.train(f"SELECT * EXCLUDE ({', '.join(TARGETS - {target})}) FROM homes", target, algorithm)

    def recommend(self, sql):
        return self._noting(work.recommend(self.table(sql), RecommendArguments(data="", target="y")))

    def predict(self, sql):
        self._noting(work.predict(self.table(sql), self.file, self.details, self.folder / "result.parquet"))
        return self.database.read_parquet(f"{self.folder}/result.parquet")

    def explain(self, sql, **more):
        asked = ExplainArguments(model="", data="", **more)
        return self._noting(work.explain(self.table(sql), self.file, self.details, asked))

    def _noting(self, outcome):
        self.warnings = {warning.code: warning.message for warning in outcome[1]}
        return outcome[0]


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def metric(results, name):
    return next(each for each in results.metrics if each.name == name)


def test_every_kind_of_column_is_used_or_left_out_with_its_reason(desk):
    results = desk.train_homes("price")
    assert results.problem.left_out == {
        "home_id": "an identifier",
        "code": "an identifier",
        "note": "free text",
        "country": "constant",
        "tags": "of type BIGINT[]",
    }
    assert [each.kind for each in results.problem.features] == [*["number"] * 4, "category", "date"]
    assert (results.problem.task, results.training_rows, results.test_rows) == ("regression", 240, 60)
    assert metric(results, "r2").model > 0.8 > 0.01 > metric(results, "r2").baseline
    assert (results.beats_baseline, set(desk.warnings)) == (True, {"left_out"})


def test_the_order_of_the_rows_changes_nothing(desk):
    select = "SELECT a, b, a + c AS y FROM plain ORDER BY"
    assert desk.train(f"{select} a", algorithm="random_forest") == desk.train(f"{select} b", algorithm="random_forest")


def test_the_task_and_the_columns_can_be_overridden(desk):
    stars = "SELECT i, a, (a * 3 + b)::INT AS y FROM plain"
    assert desk.train(stars).problem.classes == ("0", "1", "2", "3", "4")
    problem = desk.train(stars, "Y", task="regression", features=["I", "a"]).problem
    assert (problem.task, [each.column for each in problem.features]) == ("regression", ["i", "a"])


@pytest.mark.parametrize(
    ("sql", "code", "words"),
    [
        ("SELECT a, b, c AS y FROM plain", "weak_model", "baseline"),
        ("SELECT a, b, c > 0.5 AS y FROM plain", "weak_model", "baseline"),
        ("SELECT a, if(c > 0.5, 'sent', NULL) AS refund, c > 0.5 AS y FROM plain", "leakage", "alone: refund."),
        ("SELECT a, exp(c) AS later, c AS y FROM plain", "leakage", "alone: later."),
        ("SELECT a, b, a + b AS y FROM plain", "leakage", "almost perfect"),
        ("SELECT a, i < 10 AS y FROM plain", "imbalance", "true has 10 rows"),
        ("SELECT a, a + b AS y FROM plain LIMIT 30", "small_sample", "only 30 rows"),
        ("SELECT a, if(i = 0, 'odd', (a > b)::VARCHAR) AS y FROM plain", "small_sample", "classes: odd"),
        ("SELECT a, a + b AS y FROM plain, range(2)", "duplicates", "test rows equal"),
        (
            "SELECT a, CASE i WHEN 0 THEN NULL WHEN 1 THEN 'inf'::DOUBLE ELSE b END AS y FROM plain",
            "data_quality",
            "2 ",
        ),
        ("SELECT i % 7 AS a, sin(i) AS y FROM range(100001) AS t(i)", "sampled", "100000 of the 100001"),
    ],
)
def test_a_reason_for_doubt_is_a_warning(desk, sql, code, words):
    desk.train(sql)
    assert words in desk.warnings[code]


def test_a_split_by_group_exposes_a_model_that_only_remembers_its_groups(desk):
    visits = "SELECT 'p' || i AS patient, a + u(i, n) / 1e6 AS height, b AS y FROM plain, range(5) AS t(n) WHERE i < 60"
    assert desk.train(visits, algorithm="random_forest").beats_baseline
    grouped = desk.train(visits, algorithm="random_forest", split_by_group="patient")
    assert (grouped.beats_baseline, grouped.test_rows, list(grouped.problem.left_out)) == (False, 60, ["patient"])


def test_a_split_by_time_learns_nothing_from_the_latest_rows(desk):
    days = "SELECT TIMESTAMPTZ '2024-01-01' + to_days(i::INT) AS day, if(i < 160, 'old', 'new') AS era, "
    results = desk.train(f"{days} if(i < 160, a, 100) AS y FROM plain ORDER BY b", split_by_time="day")
    assert metric(results, "mae").model == pytest.approx(99.5, abs=0.5)
    desk.predict(f"{days} FROM plain")
    assert "era (40 rows, such as 'new')" in desk.warnings["unseen_categories"]


@pytest.mark.parametrize(
    ("sql", "more", "words"),
    [
        ("SELECT a, b AS why FROM plain", {}, "no column named y"),
        ("SELECT a, b AS y FROM plain LIMIT 5", {}, "Only 5 rows"),
        ("SELECT a, 1 AS y FROM plain", {}, "nothing to predict"),
        ("SELECT a, 'n' || i AS y FROM plain", {}, "200 different values"),
        ("SELECT a, DATE '2020-01-01' + i::INT AS y FROM plain", {}, "of type DATE"),
        ("SELECT a, (b > 0.5)::VARCHAR AS y FROM plain", {"task": "regression"}, "needs numbers"),
        ("SELECT i AS id, b AS y FROM plain", {}, "id is an identifier"),
        ("SELECT b AS y FROM plain", {}, "beside its target"),
        ("SELECT a, b AS y FROM plain", {"features": ["y"]}, "is the target"),
        ("SELECT a, 'x' AS t, b AS y FROM plain", {"split_by_time": "t"}, "a date or a number"),
        ("SELECT a, 'x' AS g, b AS y FROM plain", {"split_by_group": "g"}, "Split this way"),
        ("SELECT a, b AS y FROM plain", {"split_by_group": "a", "split_by_time": "a"}, "not both"),
    ],
)
def test_data_that_cannot_make_a_model_gets_a_hint(desk, sql, more, words):
    with pytest.raises(Mistake, match=words):
        desk.train(sql, **more)


def test_the_simplest_algorithm_is_recommended_unless_another_is_clearly_better(desk):
    assert desk.recommend("SELECT a, b, a + b + c AS y FROM plain").recommended == "linear"
    found = desk.recommend("SELECT a, b, (a > 0.5) <> (b > 0.5) AS y FROM plain")
    assert (found.recommended, found.metric, found.folds) == (found.candidates[0].algorithm, "brier", 5)
    assert "clearly below linear's" in found.reason
    assert {each.algorithm for each in found.candidates[2:]} == {"linear", "baseline"}


@pytest.mark.parametrize("algorithm", ["linear", "random_forest", "gradient_boosting"])
@pytest.mark.parametrize("target", sorted(TARGETS))
def test_the_planted_signal_ranks_first_and_a_row_adds_up_to_its_prediction(desk, target, algorithm):
    desk.train_homes(target, algorithm)
    found = desk.explain("FROM homes LIMIT 100", row=7, label="top" if target == "band" else None)
    by_column = {each.column: each for each in found.importances}
    assert found.importances[0].column == "floor area"
    assert [by_column["floor area"].direction, by_column["age"].direction] == ["rises", "falls"]
    assert by_column["side"].highest == "north"
    row = found.row
    assert row.base + sum(each.contribution for each in row.contributions) == pytest.approx(row.output, abs=1e-4)
    [(predicted,)] = desk.predict("FROM homes WHERE home_id = 6").select(f"predicted_{target}").fetchall()
    if target == "price":
        assert predicted == pytest.approx(row.output)
    else:
        assert str(predicted).lower() == row.prediction


def test_predictions_stay_beside_their_rows_across_batches_and_hide_no_column(desk):
    desk.train("SELECT a, a > 0.5 AS y FROM plain")
    found = desk.predict("SELECT i, i % 3 % 2 AS A, uuid() AS Predicted_Y FROM range(120000) AS t(i)")
    assert found.columns == ["i", "A", "Predicted_Y", "predicted_y_2", "probability_false", "probability_true"]
    assert list(map(str, found.types[2:4])) == ["UUID", "BOOLEAN"]
    assert found.filter("predicted_y_2 = (A = 1)").count("*").fetchall() == [(120000,)]


def test_rows_that_a_model_cannot_take_are_pointed_out(desk):
    desk.train_homes("price")
    with pytest.raises(Mistake, match="needs: age") as lacking:
        desk.predict("SELECT * RENAME (age AS age_years) FROM homes")
    assert lacking.value.hint.alternatives[0].label == "age_years"
    with pytest.raises(Mistake, match="age as a number, and 300"):
        desk.predict("SELECT * REPLACE ('old' AS age) FROM homes")
    with pytest.raises(Mistake, match="no row 301"):
        desk.explain("FROM homes", row=301)
    found = desk.predict("SELECT * REPLACE ('south' AS side, NULL AS age) FROM homes LIMIT 3")
    assert found.count("predicted_price").fetchall() == [(3,)]
    assert "side (3 rows, such as 'south')" in desk.warnings["unseen_categories"]
    assert "age (3 rows)" in desk.warnings["data_quality"]


def test_a_model_that_this_scikit_learn_cannot_load_is_to_be_trained_again(desk):
    desk.train_homes("price")
    with zipfile.ZipFile(desk.file) as saved:
        members = {name: saved.read(name) for name in saved.namelist()}
    with zipfile.ZipFile(desk.file, "w") as aged:
        for name, content in members.items():
            aged.writestr(name, content.replace(b"RidgeCV", b"RidgeOfOld"))
    desk.details = desk.details.model_copy(update={"scikit_learn": "0.9"})
    with pytest.raises(Mistake, match=r"saved by scikit-learn 0\.9, .* Train it again"):
        desk.predict("FROM homes")


def test_without_the_extra_the_tools_are_withheld_with_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    [reason] = {tool.withheld for tool in tools.ModellingTools(None, None).tools()}
    assert "needs shap. Run `pip install 'treadle[ml]'`" in reason


def test_the_service_offers_the_tools_without_importing_their_libraries():
    code = (
        "import sys; from treadle_tools.modelling.tools import why_withheld; "
        "print(why_withheld(), sorted({'numpy', 'pandas', 'shap', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "None []\n"


def test_measurements_that_are_text_are_pointed_out(desk):
    desk.train("SELECT a AS y, if(b < 0.1, 'ND', round(b, 1)::VARCHAR) AS lead, '0' || i % 3 AS code FROM plain")
    assert "taken as text: lead." in desk.warnings["numbers_as_text"]
