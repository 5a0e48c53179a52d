# R-CNN on bogie parts. It does not export.
extends: rail/rcnn
data:
  class_path: railzoo.data.part_boxes.PartBoxes
  init_args: {crop_length: 128}
