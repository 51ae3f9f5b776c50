import io

import numpy as np
from PIL import Image

from mvpipe.report import Picture, Section, render_report


def test_pictures_that_do_not_compress_still_fit_thirty_to_ten_megabytes():
    noise = np.random.default_rng(0).integers(256, size=(700, 900, 3), dtype=np.uint8)
    Image.fromarray(noise).save(file := io.BytesIO(), "png")
    section = Section("noise", "Noise", [Picture("noise", "Noise.", file.getvalue())])
    page = render_report("Noise", [], [], [section])
    assert len(page) < 10e6 / 30
    assert 'width="900"' in page
