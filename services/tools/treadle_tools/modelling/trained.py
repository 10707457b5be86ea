"""A trained model as a kept file, and how one is found again."""

from treadle_contracts.files import ListFiles, StoredFile
from treadle_contracts.tools import Hint, closest
from treadle_runtime.tools import Hinted, ToolContext
from treadle_tools.catalog import Catalog
from treadle_tools.modelling.outcomes import ModelDetails

MEDIA_TYPE = "application/vnd.treadle.model+zip"
SUFFIX = ".skops"
TRAIN_MODEL = "train_model"


async def find_model(catalog: Catalog, wanted: str, context: ToolContext) -> tuple[StoredFile, ModelDetails]:
    """The user's model with this id, or else their newest of this name.

    Only the platform writes a file's lineage, so bytes from anywhere else never reach the loader.
    """
    file = await catalog.file(wanted, context) or await _named(catalog, wanted.removesuffix(SUFFIX), context)
    if file.lineage.tool != TRAIN_MODEL:
        message = f"{file.filename} was made by {file.lineage.tool}. Only a model from {TRAIN_MODEL} can be used."
        raise Hinted(Hint(hint_kind="schema", message=message))
    return file, details_of(file)


def details_of(file: StoredFile) -> ModelDetails:
    """A file's id follows from its content, so the details that are kept with it cannot hold the id."""
    details = ModelDetails.model_validate(file.details)
    return details.model_copy(update={"results": details.results.model_copy(update={"model_id": file.id})})


async def _named(catalog: Catalog, name: str, context: ToolContext) -> StoredFile:
    names, cursor = [], None
    while True:
        page = await catalog.service.ask(
            ListFiles(principal=context.principal, media_type=MEDIA_TYPE, cursor=cursor, limit=10)
        )
        own = (entry.file for entry in page.items if entry.owner == context.principal.user)  # A shared one goes by id.
        for file in (file for file in own if file.lineage.tool == TRAIN_MODEL):
            names.append(file.filename.removesuffix(SUFFIX))
            if names[-1].casefold() == name.casefold():
                return file
        if not page.next_cursor:
            message = f"You have no model named {name[:100]}. Train one with {TRAIN_MODEL}."
            raise Hinted(Hint(hint_kind="fetch", message=message, alternatives=closest(name, names)))
        cursor = int(page.next_cursor)
