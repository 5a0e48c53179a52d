# R-CNN: ResNet-18 on each region of a selective search. It does not export.
extends: rail/ssd
model:
  network:
    class_path: railzoo.models.RCNN
    init_args:
      backbone: {name: resnet18.a1_in1k}
  optimizer: {lr: 0.0005}
