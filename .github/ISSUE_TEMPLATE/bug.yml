name: Bug
description: A false alarm, a write that passed in silence, or anything else that writefence got wrong
body:
  - type: textarea
    id: what
    attributes:
      label: What happened, and what did you expect?
      description: Give the command, and the summary if one was printed. If a file was lost, run `npx writefence undo --list` before any other run.
    validations:
      required: true
  - type: textarea
    id: doctor
    attributes:
      label: The output of `npx writefence doctor`
      description: Run it in the project. It names your hosts and databases, so read it before you paste it.
      render: text
    validations:
      required: true
  - type: input
    id: version
    attributes:
      label: The output of `npx writefence --version`
    validations:
      required: true
  - type: textarea
    id: example
    attributes:
      label: Your settings, and the smallest test that shows it
