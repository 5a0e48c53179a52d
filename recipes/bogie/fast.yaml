# The shipped bogie model: a light segmenter, then B-MHAC.
extends: bogie/b-mhac
segmenter: {source: bogie/fast-segmenter}
