"""A model's way through the platform."""

import json
from importlib.resources import files

from tests.support.api import of_type
from treadle.testing import Call, Reply

PENGUINS = (files("treadle.demo") / "penguins.csv").read_bytes()


def card(result, card_type):
    return next(each["data"] for each in result["cards"] if each["type"] == card_type)


async def test_a_model_is_trained_then_used_explained_and_reviewed_by_its_owner_alone(platform, api, model):
    penguins = await api.upload("penguins.csv", PENGUINS)
    recommended = await api.call("recommend_model", data="SELECT body_mass_g, sex FROM penguins", target="sex")
    assert len(card(recommended, "model_recommendation")["candidates"]) == 4

    trained = await api.call("train_model", data="penguins", target="species")
    results, accuracy = card(trained, "training_results"), trained["data"]["metrics"]["accuracy"]
    assert accuracy["model"] > 0.95 > 0.5 > accuracy["baseline"]
    assert sum(map(sum, results["confusion"])) == results["test_rows"]
    assert card(trained, "file_download")["file_id"] == results["model_id"]

    predicted = await api.call("predict", model="species_model", data="SELECT * EXCLUDE (species) FROM penguins")
    [table], shown = predicted["datasets"], card(predicted, "predictions")
    assert (shown["dataset_id"], shown["metrics"]) == (table["id"], results["metrics"])
    assert (table["rows"], predicted["rows"][0]["predicted_species"]) == (344, "Adelie")
    assert (await api.get(f"/v1/datasets/{table['id']}"))["lineage"]["sources"] == [results["model_id"], penguins["id"]]

    explained = await api.call("explain_model", model=results["model_id"], data="penguins", row=1)
    assert card(explained, "shap_explanation")["importances"][0]["column"] == "bill_length_mm"
    assert explained["data"]["row"]["prediction"] == "Adelie"

    model.script = [Reply(json.dumps({"verdict": "supported", "summary": "It holds.", "findings": []}))]
    reviewed = await api.call("peer_review", claim="It is accurate.", model="species_model")
    assert reviewed["data"]["evidence"] == ["Model species_model"]
    assert str(accuracy["baseline"]) in model.requests[0]["messages"][-1]["content"]

    misspelt = await api.call("predict", model="species", data="penguins")
    assert misspelt["alternatives"][0]["label"] == "species_model"
    for stranger in (await platform.member(api.tenant), await platform.member()):
        for name in (results["model_id"], "species_model"):
            refused = await stranger.call("predict", model=name, data="SELECT 1")
            assert (refused["hint_kind"], refused["alternatives"]) == ("fetch", [])


async def test_a_file_that_training_did_not_make_is_no_model(api, model):
    exported = card(await api.call("export", data="SELECT 1 AS a", format="csv"), "file_download")
    model.script = [Reply(calls=[Call("predict", {"model": exported["file_id"], "data": "SELECT 1"})]), Reply("No.")]
    frames = await api.turn(await api.conversation(), "Predict.")
    assert of_type(frames, "done")[0]["end_reason"] == "completed"
    assert "was made by export. Only a model from train_model" in model.requests[1]["messages"][-1]["content"]
