import pytest

from railzoo.bogie.site.site import study_site
from railzoo.io.video import VideoReader
from tests import toy_site


@pytest.fixture(scope="session")
def toy_video(tmp_path_factory):
    """Oblique, at 13 frames/s, with a three-axle bogie wider than the frame."""
    return toy_site.film(tmp_path_factory.mktemp("toy") / "pass.mp4", toy_site.draw_train())


@pytest.fixture(scope="session")
def site(toy_video):
    return study_site([VideoReader(toy_video)], toy_site.teacher)
