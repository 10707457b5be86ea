"""Workspaces in a tenant's blob store."""

import asyncio

import pytest

from tests.agents.folders import write
from tests.support.waiting import eventually
from treadle_runtime.blobs import MissingBlob
from treadle_runtime.workspaces import Packed, Workspaces, pack_folder


async def writes(service):
    stream = await service.connection.jetstream().stream_info(f"OBJ_{service.settings.prefix}_acme")
    return stream.state.last_seq


async def test_a_folder_comes_back_whole_and_only_to_its_tenant(service, tmp_path):
    files = {"bin/run": b"#!/bin/sh\n", "empty": b"", "same": b"#!/bin/sh\n"}
    write(tmp_path, files)
    (tmp_path / "bin/run").chmod(0o755)
    workspaces = Workspaces(service.blobs, grace_seconds=3600)
    reference = await workspaces.put("acme", pack_folder(tmp_path, within=tmp_path, max_files=3, max_bytes=20))

    stored = (await workspaces.get("acme", reference)).files
    assert {path: await workspaces.read("acme", file) for path, file in stored.items()} == files
    assert [path for path, file in stored.items() if file.executable] == ["bin/run"]
    with pytest.raises(MissingBlob):
        await workspaces.get("other", reference)


async def test_it_is_stored_once_and_renewed_well_within_the_collectors_grace(service):
    packed, patient = Packed.of({"a": b"a"}), Workspaces(service.blobs, grace_seconds=3600)
    await asyncio.gather(*(patient.put("acme", packed) for _ in range(20)))
    assert await writes(service) == 4  # A chunk and a description, for the file and for the manifest.

    hasty = Workspaces(service.blobs, grace_seconds=0.2)

    async def renewed_twice():
        await hasty.put("acme", packed)
        return await writes(service) == 8

    await eventually(renewed_twice)
