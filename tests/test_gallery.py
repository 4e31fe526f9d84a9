import numpy as np

from subtype_shift import CORRUPTIONS
from subtype_shift.study import Study, gallery


def test_the_shipped_gallery_is_what_the_corruptions_give(monkeypatch):
    """If this fails, run scripts/ship_gallery.py."""
    image = next(iter(Study().runs()[-1].thumbnails().values()))
    fresh = gallery.compute_versions(image)
    monkeypatch.setattr(gallery, "compute_versions", lambda _: "computed")
    shipped = gallery.corrupted_versions(image)
    assert list(shipped) == list(CORRUPTIONS)
    for name in CORRUPTIONS:  # rounding differs a little between processors
        assert np.abs(shipped[name].astype(int) - fresh[name]).mean() < 1, name
    assert gallery.corrupted_versions(255 - image) == "computed"
