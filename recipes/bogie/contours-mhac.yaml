# The paper's baseline: active contours, then B-MHAC. It does not export.
extends: bogie/b-mhac
segmenter: {source: bogie/active-contours}
