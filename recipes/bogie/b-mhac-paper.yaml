# B-UNet and B-MHAC with the paper's optimisers. They need a GPU to converge.
extends: bogie/b-mhac
default_epochs: 100
segmenter: {source: bogie/b-unet-paper}
model:
  optimizer:
    class_path: torch.optim.Adam
    init_args: {lr: 0.0001, weight_decay: 0}
  scheduler:
    class_path: torch.optim.lr_scheduler.ReduceLROnPlateau
    init_args: {factor: 0.9, patience: 10}
data:
  width: 424
