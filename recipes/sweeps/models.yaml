# The rail paper's six models, and the default.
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
  - ${args}
parameters:
  config:
    values:
      - rail/fast
      - rail/mobilenet-yolov4
      - rail/yolov3
      - rail/yolov4
      - rail/yolov5
      - rail/faster-rcnn
      - rail/mask-rcnn
