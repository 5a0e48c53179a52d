# YOLOv2 on bogie parts.
extends: rail/yolov2
data:
  class_path: railzoo.data.part_boxes.PartBoxes
  init_args: {crop_length: 128}
