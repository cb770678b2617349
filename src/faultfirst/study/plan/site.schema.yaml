# The shape of profiles/site.yaml. docs/clusters.md explains each key.
$defs:
  name:
    description: Give a name of letters, digits, dots, dashes and underscores, or null.
    type: [string, integer, "null"]
    pattern: "^\\w[\\w.,@-]*$"
  words:
    description: Give a list of words, such as [qstat, -w].
    type: array
    minItems: 1
    items: {type: [string, integer]}

type: object
additionalProperties: false
properties:
  account: {$ref: "#/$defs/name"}
  partitions:
    type: object
    additionalProperties: false
    properties:
      cpu: {$ref: "#/$defs/name"}
      gpu: {$ref: "#/$defs/name"}
      macos: {$ref: "#/$defs/name"}
  scratch:
    description: Give an absolute path, or null.
    type: [string, "null"]
    pattern: "^[/$~]"
  commands:
    type: object
    required: [submit, list, cancel]
    additionalProperties: false
    properties:
      submit: {type: array, minItems: 1, items: {$ref: "#/$defs/words"}}
      list: {$ref: "#/$defs/words"}
      cancel: {$ref: "#/$defs/words"}
