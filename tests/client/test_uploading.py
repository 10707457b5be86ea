from tests.reading.test_workbooks import PEOPLE, workbook


async def test_upload_shows_progress_and_every_table_and_datasets_lists_them(treadle, tmp_path):
    file = tmp_path / "[firm].xlsx"
    file.write_bytes(workbook(Staff=PEOPLE, Sites=[["site"], ["Oslo"]]))
    uploaded = await treadle.at_a_terminal("upload", str(file), "--header-row", "1", typed="")
    assert "[firm].xlsx holds the table firm_staff (3 rows, 3 columns)" in uploaded.out
    assert "Reading [firm].xlsx" in uploaded.err
    id, *row = (await treadle("datasets", "list")).out.splitlines()[1].split()
    assert row[-3:] == ["firm_sites", "1", "[firm].xlsx"]
    assert "Read from the sheet 'Sites'" in (await treadle("datasets", "show", id)).out


async def test_progress_counts_up_to_the_size(client, tmp_path):
    file, seen = tmp_path / "n.csv", []
    size = file.write_text("n\n" + f"{10**17}\n" * 9000)
    await client.datasets.upload(file, on_progress=lambda *progress: seen.append(progress))
    assert (len(seen) > 1, seen == sorted(seen), seen[-1]) == (True, True, (size, size))
