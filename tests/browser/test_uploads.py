"""The limits on uploads, as a visitor meets them."""

from playwright.sync_api import expect

from partwise_dashboard.intake import MAX_UPLOAD_BYTES
from support.pages import upload, verdict
from support.portraits import SAMPLES


def test_a_file_past_the_limit_is_named_and_the_rest_of_the_upload_is_read(site, page, tmp_path):
    with (tmp_path / "scan.tif").open("wb") as file:
        file.truncate(MAX_UPLOAD_BYTES)  # the browser lets it through; with its form around it, it is over
    page.goto(f"{site.url}/?model=birds")
    upload(page, tmp_path / "scan.tif", SAMPLES / "birds" / "horned-lark.jpg")
    expect(page.get_by_text("scan.tif: One upload takes up to 600 MB")).to_be_visible()
    expect(verdict(page)).to_have_text("Horned Lark")
