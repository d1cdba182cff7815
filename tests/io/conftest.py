import pytest


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def save(content, name="table.txt"):
        (path := folder / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    """Save sheets of rows with a library other than our own writer."""
    import xlsxwriter

    def save(name="book.xlsx", **sheets):
        with xlsxwriter.Workbook(tmp_path / name, {"default_date_format": "d-mmm"}) as book:
            for title, rows in sheets.items():
                sheet = book.add_worksheet(title)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return tmp_path / name

    return save


@pytest.fixture
def notes(caplog):
    caplog.set_level("INFO", "setwise")
    return caplog
