---How a message spells a fix: as a flag on the command line, and otherwise as an argument.
local hints = { on_command_line = false }

---@param flag string
---@param argument string
---@return string
function hints.either(flag, argument)
  return hints.on_command_line and flag or argument
end

---How to list the classes.
---@param example string? By default, placeholders.
---@return string
function hints.classes(example)
  example = example or "first,second,..."
  return hints.either("--classes " .. example, ("classes=[%s]"):format(example:gsub(",", ", ")))
end

---How to give an extra input.
---@param name string
---@return string
function hints.input(name)
  return hints.either(("name it with --input %s=COLUMN"):format(name), "pass it by that name")
end

return hints
