"""Documents, written by libraries other than those that read them."""

from io import BytesIO

import docx
import openpyxl
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

PICTURE = object()


def saved(save):
    save(buffer := BytesIO())
    return buffer.getvalue()


def png():
    return saved(lambda buffer: Image.new("L", (20, 20)).save(buffer, "PNG"))


def pdf(*pages, password=None):
    canvas = Canvas(BytesIO(), encrypt=password)
    for page in pages:
        if page is PICTURE:
            canvas.drawImage(ImageReader(BytesIO(png())), 0, 0, 500, 700)
        else:
            canvas.drawString(40, 700, page)
        canvas.showPage()
    return canvas.getpdfdata()


def word(*, text=True):
    document = docx.Document()
    if text:
        document.add_heading("Travel", 1)
        document.add_heading("Trains", 2)
        paragraph = document.add_paragraph("Book second ")
        paragraph.add_run("cl").bold = True
        paragraph.add_run("ass.")
        document.add_paragraph("Keep the ticket.", style="List Number")
        for cell, words in zip(document.add_table(2, 2)._cells, ["City", "Limit", "Oslo", "120"], strict=True):
            cell.text = words
    document.add_picture(BytesIO(png()))
    return saved(document.save)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)
