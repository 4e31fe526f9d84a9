"""Write results/corruption-gallery.npz: the RQ2 chapter's example image under every corruption."""

from subtype_shift import files
from subtype_shift.locations import SHIPPED_RESULTS
from subtype_shift.study import Study
from subtype_shift.study.gallery import SHIPPED_GALLERY, compute_versions

clean = next(iter(Study(runs_dir=SHIPPED_RESULTS).runs()[-1].thumbnails().values()))
files.write_arrays(SHIPPED_GALLERY, {"clean": clean} | compute_versions(clean))
