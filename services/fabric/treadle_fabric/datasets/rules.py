"""A dataset is read by the tools service, and then offered to the conversation that it was uploaded to.

An upload of several tables is read once, by its first dataset, which hands each further table to a dataset of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from treadle_contracts import datasets as words
from treadle_contracts.conversations.commands import AttachDataset
from treadle_contracts.datasets import DatasetEvent, DatasetInput
from treadle_contracts.effects import Done, Failed, Send, Work
from treadle_contracts.kinds import Kind
from treadle_contracts.threads import Input, Recorded, Thread
from treadle_contracts.values import Opaque, Tagged


@dataclass(frozen=True, kw_only=True)
class Dataset:
    uploaded: words.DatasetUploaded | None = None
    table: words.Table | None = None
    awaiting: Mapping[int, words.ReadTable | Send] = field(default_factory=dict)


def decide(dataset: Dataset, received: Input[DatasetInput]) -> list[DatasetEvent]:
    match received.body:
        case words.AddDataset() as added if not dataset.uploaded:
            return [_uploaded(received, added)]
        case words.AddTable() as added if not dataset.uploaded:
            return [_uploaded(received, added), words.DatasetReady(table=added.table)]
        case words.RereadDataset() if dataset.uploaded and not dataset.table and not dataset.awaiting:
            return [dataset.uploaded]
        case words.KeepDataset(table=table, lineage=lineage, snapshot=snapshot):
            return [words.DatasetKept(table=table, lineage=lineage, snapshot=snapshot)]
        case words.RenameTable(name=name) if dataset.table:
            return [words.TableRenamed(table=dataset.table.model_copy(update={"name": name}))]
        case Failed(message=message) if dataset == Dataset() and not received.effect:
            return [words.DatasetFailed(code="internal", message=message)]
        case _ if received.effect not in dataset.awaiting:
            return []
        case words.TableRead(table=table, others=others):
            thread = received.thread
            ids = tuple(Thread.derive(thread.tenant, "dataset", thread.id, other.name).id for other in others)
            return [
                words.DatasetReady(table=_with_id(table, thread.id), others=ids),
                *(words.TableFound(table=table) for table in map(_with_id, others, ids)),
            ]
        case words.TableUnreadable(message=message):
            return [words.DatasetFailed(code="unreadable_table", message=message)]
        case Done() if received.effect:
            return [words.DatasetOffered(effect=received.effect)]
        case Failed(message=message):
            return [words.DatasetFailed(code="internal", message=message)]
    return []


def evolve(dataset: Dataset, recorded: Recorded[DatasetEvent]) -> Dataset:
    uploaded = dataset.uploaded
    match event := recorded.data:
        case words.DatasetUploaded():
            return Dataset(uploaded=event, awaiting={recorded.sequence: words.ReadTable(upload=event.upload)})
        case words.DatasetReady() if uploaded and uploaded.conversation_id:
            attach = _send(uploaded, uploaded.conversation_id, AttachDataset(table=event.table), recorded)
            return replace(dataset, table=event.table, awaiting=attach)
        case words.TableFound(table=table) if uploaded:
            add = words.AddTable(upload=uploaded.upload, table=table, conversation_id=uploaded.conversation_id)
            return replace(dataset, awaiting={**dataset.awaiting, **_send(uploaded, table.id, add, recorded)})
        case words.DatasetOffered(effect=sent):
            return replace(dataset, awaiting={at: work for at, work in dataset.awaiting.items() if at != sent})
        case words.TableRenamed():
            return replace(dataset, table=event.table)
        case words.DatasetReady() | words.DatasetKept():
            return replace(dataset, table=event.table, awaiting={})
    return replace(dataset, awaiting={})


def pending(dataset: Dataset) -> Mapping[int, Work]:
    return dataset.awaiting


def _uploaded(received: Input[DatasetInput], added: words.AddDataset | words.AddTable) -> words.DatasetUploaded:
    assert received.principal
    return words.DatasetUploaded(
        dataset_id=received.thread.id,
        principal=received.principal,
        upload=added.upload,
        conversation_id=added.conversation_id,
    )


def _with_id(table: words.Table, id: str) -> words.Table:
    return table.model_copy(update={"id": id})


def _send(uploaded: words.DatasetUploaded, to: str, body: Tagged, cause: Recorded[DatasetEvent]) -> dict[int, Send]:
    thread, principal = Thread(tenant=uploaded.principal.tenant, id=to), uploaded.principal
    command = Input[Opaque](
        id=uploaded.dataset_id, thread=thread, at=cause.at, principal=principal, body=Opaque.of(body)
    )
    return {cause.sequence: Send(command=command)}


DATASET = Kind[Dataset, DatasetInput, DatasetEvent](
    name="dataset",
    initial=Dataset(),
    inputs=DatasetInput,
    events=DatasetEvent,
    decide=decide,
    evolve=evolve,
    pending=pending,
)
