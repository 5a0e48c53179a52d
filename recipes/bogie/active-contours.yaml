# A segmenter with no network: active contours with a shape prior. It does not export.
extends: bogie/b-unet
model:
  network: railzoo.models.ActiveContours
