# In a worked example, the code is part of the text.
format:
  html:
    code-fold: false
