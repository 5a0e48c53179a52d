# Fast R-CNN on selective search. It does not export.
extends: rail/faster-rcnn
model:
  network: railzoo.models.FastRCNN
