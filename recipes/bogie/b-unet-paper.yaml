# B-UNet with the paper's size, optimiser and flips. It needs a GPU to converge.
extends: bogie/b-unet
default_epochs: 100
model:
  loss: {sampled: 1}
  optimizer:
    class_path: torch.optim.Adam
    init_args: {lr: 0.00001, weight_decay: 0}
  scheduler:
    class_path: torch.optim.lr_scheduler.ConstantLR
    init_args: {factor: 1}
data:
  width: 424
  crop: [448, 256]
  epoch_images: 32000
  augment: {flip_vertical: 0.5}
