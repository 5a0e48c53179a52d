# Faster R-CNN on bogie parts, with ResNet-18.
extends: rail/faster-rcnn
model:
  network:
    backbone: {name: resnet18.a1_in1k}
    sampled: 128
    neck: {width: 128}
  optimizer: {lr: 0.001}
data:
  class_path: railzoo.data.part_boxes.PartBoxes
  init_args: {crop_length: 128}
