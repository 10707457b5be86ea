"""A dataset is read by the tools service, and then offered to the conversation that it was uploaded to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from treadle_contracts import datasets as words
from treadle_contracts.conversations.commands import AttachDataset
from treadle_contracts.datasets import DatasetEvent, DatasetInput
from treadle_contracts.effects import Done, Failed, Send, Work
from treadle_contracts.kinds import Kind
from treadle_contracts.threads import Input, Recorded, Thread
from treadle_contracts.values import Opaque


@dataclass(frozen=True, kw_only=True)
class Dataset:
    uploaded: words.DatasetUploaded | None = None
    table: words.Table | None = None
    awaiting: Mapping[int, words.ReadTable | Send] = field(default_factory=dict)


def decide(dataset: Dataset, received: Input[DatasetInput]) -> list[DatasetEvent]:
    match received.body:
        case words.AddDataset(upload=upload, conversation_id=conversation_id) if not dataset.uploaded:
            assert received.principal
            return [
                words.DatasetUploaded(
                    dataset_id=received.thread.id,
                    principal=received.principal,
                    upload=upload,
                    conversation_id=conversation_id,
                )
            ]
        case words.KeepDataset(table=table, lineage=lineage, snapshot=snapshot):
            return [words.DatasetKept(table=table, lineage=lineage, snapshot=snapshot)]
        case words.RenameTable(name=name) if dataset.table:
            return [words.TableRenamed(table=dataset.table.model_copy(update={"name": name}))]
        case Failed(message=message) if dataset == Dataset() and not received.effect:
            return [words.DatasetFailed(code="internal", message=message)]
        case _ if received.effect not in dataset.awaiting:
            return []
        case words.TableRead(table=table):
            return [words.DatasetReady(table=table.model_copy(update={"id": received.thread.id}))]
        case words.TableUnreadable(message=message):
            return [words.DatasetFailed(code="unreadable_table", message=message)]
        case Done():
            return [words.DatasetOffered()]
        case Failed(message=message):
            return [words.DatasetFailed(code="internal", message=message)]
    return []


def evolve(dataset: Dataset, recorded: Recorded[DatasetEvent]) -> Dataset:
    uploaded = dataset.uploaded
    match event := recorded.data:
        case words.DatasetUploaded():
            return Dataset(uploaded=event, awaiting={recorded.sequence: words.ReadTable(upload=event.upload)})
        case words.DatasetReady() if uploaded and uploaded.conversation_id:
            attach = Input[Opaque](
                id=uploaded.dataset_id,
                thread=Thread(tenant=uploaded.principal.tenant, id=uploaded.conversation_id),
                at=recorded.at,
                principal=uploaded.principal,
                body=Opaque.of(AttachDataset(table=event.table)),
            )
            return replace(dataset, table=event.table, awaiting={recorded.sequence: Send(command=attach)})
        case words.DatasetReady() | words.DatasetKept() | words.TableRenamed():
            return replace(dataset, table=event.table, awaiting={})
    return replace(dataset, awaiting={})


def pending(dataset: Dataset) -> Mapping[int, Work]:
    return dataset.awaiting


DATASET = Kind[Dataset, DatasetInput, DatasetEvent](
    name="dataset",
    initial=Dataset(),
    inputs=DatasetInput,
    events=DatasetEvent,
    decide=decide,
    evolve=evolve,
    pending=pending,
)
