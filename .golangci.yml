version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, wastedassign]
  exclusions:
    presets: [std-error-handling]
    rules:
      # avo is designed to be imported with a dot.
      - path: (^|/)gen/
        text: dot.imports
      # Exported methods in internal packages mostly implement documented interfaces.
      - path: ^internal/(op|cpu)/
        text: exported method
formatters:
  enable: [goimports]
  settings:
    goimports:
      local-prefixes: [github.com/descent]
