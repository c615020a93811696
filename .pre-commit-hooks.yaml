- id: ralph-mem-doctor
  name: ralph-mem doctor
  description: Check the memory files for damage, conflict markers and credentials.
  language: python
  entry: ralph-mem doctor
  files: ^\.(ralph|raise)/
  pass_filenames: false
