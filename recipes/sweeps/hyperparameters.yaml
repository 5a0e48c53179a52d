# Learning rate, weight decay, box loss and pasting for rail/fast.
program: railzoo
method: bayes
metric: {name: val/mAP50, goal: maximize}
command:
  - ${env}
  - ${program}
  - fit
  - --wandb
  - --data.root=${envvar:SWEEP_DATA}
  - --max_images=24000
  - --config=rail/fast
  - ${args}
run_cap: 20
parameters:
  model.optimizer.lr: {distribution: log_uniform_values, min: 0.001, max: 0.01}
  model.optimizer.weight_decay: {distribution: log_uniform_values, min: 0.02, max: 0.4}
  model.loss.box_loss: {values: [ciou, diou, giou]}
  data.augment.paste: {distribution: uniform, min: 0.0, max: 0.6}
