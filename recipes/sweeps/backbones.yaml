# ImageNet backbones under the rail paper's neck, with each kind of convolution.
program: railzoo
method: grid
metric: {name: val/mAP50, goal: maximize}
command:
  - ${env}
  - ${program}
  - fit
  - --wandb
  - --data.root=${envvar:SWEEP_DATA}
  - --max_images=24000
  - --config=rail/mobilenet-yolov4
  - ${args}
parameters:
  model.network.backbone.name:
    values:
      - mobilenetv3_large_100.ra_in1k
      - mobilenetv3_small_100.lamb_in1k
      - mobilenetv4_conv_small.e2400_r224_in1k
      - resnet18.a1_in1k
  model.network.neck.conv:
    values: [separable, standard]
