# The bogie paper's segmenter, B-UNet, with focal plus Dice loss.
default_epochs: 10
model:
  class_path: railzoo.tasks.SegmentationTask
  init_args:
    network: railzoo.models.BUNet
    loss: railzoo.losses.FocalDice
    optimizer:
      class_path: railzoo.tasks.Muon
      init_args: {lr: 0.004, weight_decay: 0.05}
data:
  class_path: railzoo.data.parts.SegmentationData
