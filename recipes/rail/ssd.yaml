# SSD on VGG-16, with default boxes at three strides.
default_epochs: 10
model:
  class_path: railzoo.tasks.DetectionTask
  init_args:
    network:
      class_path: railzoo.models.SSD
      init_args:
        backbone:
          class_path: railzoo.models.TimmBackbone
          init_args: {name: vgg16.tv_in1k}
    loss: railzoo.losses.OwnLoss
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 0.0002, weight_decay: 0.05, fused: true}
data:
  class_path: railzoo.data.detection.DetectionData
  init_args: {crop_length: 192}
