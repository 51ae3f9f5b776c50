"""The report and the index, as HTML that needs no network and no script."""

import base64
import io
from collections.abc import Iterable, Sequence

from mvpipe.report.cells import view
from mvpipe.report.content import Entry, Section

_PIXELS_PER_INCH = 120  # a little over life size, so that 8-point lettering reads well on a screen
# A dense picture gets fewer colours, then fewer pixels, so that 30 of them stay under 10 MB.
_PICTURE_BYTES = 230_000


def render_report(
    title: str, findings: Sequence[str], cautions: Sequence[str], sections: Sequence[Section]
) -> str:
    """One page: findings, cautions, contents, then sections with numbered figures and tables."""
    return _render("report", title=title, findings=findings, cautions=cautions, sections=sections)


def render_index(entries: Iterable[tuple[str, str, Sequence[str]]]) -> str:
    """A page that links to several reports, from each one's (name, relative link, findings)."""
    return _render("index", title="Analyses", entries=[Entry(*entry) for entry in entries])


def _render(page: str, **content: object) -> str:
    import jinja2  # most jobs only build sections

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"view": view, "image": _image, "kind": lambda block: type(block).__name__}
    return templates.get_template(f"{page}.html").render(content)


def _image(png: bytes) -> dict[str, object]:
    """The attributes of an img element, sized so that lettering is alike in all figures."""
    from PIL import Image

    image = Image.open(io.BytesIO(png))
    scale = _PIXELS_PER_INCH / image.info.get("dpi", [_PIXELS_PER_INCH])[0]
    shrink = 1.0
    while len(png) > _PICTURE_BYTES:
        size = round(image.width * shrink), round(image.height * shrink)
        smaller = image.convert("RGB").resize(size).quantize(method=Image.Quantize.FASTOCTREE)
        # The octree averages white with its neighbours, which would show as a grey box.
        smaller.putpalette([255 if v > 251 else v for v in smaller.getpalette() or ()])
        smaller.save(file := io.BytesIO(), "png")
        png, shrink = file.getvalue(), shrink * 0.8
    return {
        "width": round(image.width * scale),
        "height": round(image.height * scale),
        "src": "data:image/png;base64," + base64.b64encode(png).decode(),
    }
