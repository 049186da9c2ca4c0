---The law that no mask or number stands as a Lua condition. Loading refuses those that are written
---directly; this follows them through variables, fields and the script's functions.
local conditions = require("lumet.runtime.scripts.conditions")
local suggest = require("lumet.runtime.suggest")

---@param subject lumet.Subject
---@return string[]? messages Nothing if the source cannot be had.
local function faults_in(subject)
  local origin, messages = subject.origin, {}
  if not origin.script then
    return not origin.source and conditions.in_hooks(subject.definition, true) or nil
  end
  local by_module =
    conditions.in_script(origin.script, { thorough = true, is_open = origin.trusted })
  for _, name in ipairs(suggest.names(by_module)) do
    for _, message in ipairs(by_module[name]) do
      messages[#messages + 1] = message
    end
  end
  return messages
end

---@type lumet.Law
return {
  name = "conditions",
  claim = "no mask or number is used as a Lua condition",
  fix = "",
  whole = true,
  excuse = function(subject)
    return not (subject.origin.script or faults_in(subject)) and "there is no source file to read"
      or nil
  end,
  test = function(subject)
    local messages = faults_in(subject) or {}
    return messages[1] and { text = table.concat(messages, "\n") }
  end,
}
