# YOLOv2 with two skips, on bogie parts.
extends: rail/yolov2-bifold
data:
  class_path: railzoo.data.part_boxes.PartBoxes
  init_args: {crop_length: 128}
