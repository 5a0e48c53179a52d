# The shipped model: rail/fast on a narrow strip, with half of its crops drawn as other cameras'.
extends: rail/fast
default_epochs: 16
model:
  optimizer: {lr: 0.003}
  nms_iou: 0.15
data:
  tile_width: 128
  batch_size: 24
  crop_length: 192
  epoch_crops: 12000
  augment: {shift: 0.08, other_cameras: 0.5}
