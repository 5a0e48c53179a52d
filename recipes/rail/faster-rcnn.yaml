# Faster R-CNN on ResNet-50, with a top-down pyramid to stride 8.
default_epochs: 10
model:
  class_path: railzoo.tasks.DetectionTask
  init_args:
    network:
      class_path: railzoo.models.FasterRCNN
      init_args:
        backbone:
          class_path: railzoo.models.TimmBackbone
          init_args: {name: resnet50.a1_in1k}
        neck:
          class_path: railzoo.models.TopDown
          init_args: {width: 256}
    loss: railzoo.losses.OwnLoss
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 0.0005, weight_decay: 0.05, fused: true}
data:
  class_path: railzoo.data.detection.DetectionData
  init_args: {crop_length: 192}
