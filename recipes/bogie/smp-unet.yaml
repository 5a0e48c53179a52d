# A U-Net of segmentation-models-pytorch, on an ImageNet ResNet-18.
extends: bogie/b-unet
model:
  network: railzoo.models.Smp
  optimizer:
    class_path: torch.optim.AdamW
    init_args: {lr: 0.001, fused: true}
