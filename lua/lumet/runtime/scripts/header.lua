---Reads the comment at the top of a stock script, which is its documentation.

---@class lumet.OptionNote
---@field names string[] The options that it is about.
---@field text string

---@class lumet.NameElsewhere
---@field library string
---@field name string
---@field spelling string? How to get the same here, if the bare name does not.

---@class lumet.Header
---@field summary string
---@field notes string? Text under no label, after the summary.
---@field formula string?
---@field inputs string?
---@field differences string?
---@field options lumet.OptionNote[]
---@field elsewhere lumet.NameElsewhere[]

local LABELS = {
  Formula = "formula",
  Inputs = "inputs",
  Options = "options",
  Elsewhere = "elsewhere",
  Differences = "differences",
}
local LISTS = { options = true, elsewhere = true }

local header = {}

---@param source string
---@return table<string, string[]> The lines of each part.
local function split(source)
  local parts, part = {}, "summary"
  for line in source:gmatch("([^\r\n]*)\r?\n") do
    local text = line:match("^%-%-%-(.*)")
    if not text or text:find("^@") then
      break
    end
    local label, rest = text:match("^(%a+):%s*(.*)")
    if LABELS[label] then
      part, text = LABELS[label], rest
    elseif text == "" or LISTS[part] and text:find("^%S") then
      part = "notes"
    end
    if text ~= "" then
      parts[part] = parts[part] or {}
      table.insert(parts[part], text)
    end
  end
  return parts
end

---@param lines string[]?
---@return string?
local function joined(lines)
  return lines and table.concat(lines, " "):gsub("%s+", " "):match("^ ?(.-) ?$")
end

---A line that is indented by more than two spaces goes on from the one before.
---@param lines string[]?
---@return string[]
local function items(lines)
  local found = {}
  for _, line in ipairs(lines or {}) do
    if line:find("^   ") and #found > 0 then
      found[#found] = joined({ found[#found], line })
    else
      found[#found + 1] = joined({ line })
    end
  end
  return found
end

---@param item string `name: text`, perhaps with several names.
---@return lumet.OptionNote
local function option_note(item)
  local listed, text = item:match("^([%w_, ]+): (.*)")
  local names = {}
  for name in (listed or ""):gmatch("[%w_]+") do
    names[#names + 1] = name
  end
  return { names = names, text = text or item }
end

---@param item string `library name`, perhaps with `: spelling`.
---@return lumet.NameElsewhere
local function name_elsewhere(item)
  local library, name, spelling = item:match("^(%S*) ?([^:]*):? ?(.*)")
  return { library = library, name = name, spelling = spelling ~= "" and spelling or nil }
end

---@param source string
---@return lumet.Header
function header.parse(source)
  local parts = split(source)
  local parsed = {
    summary = joined(parts.summary) or "",
    notes = joined(parts.notes),
    formula = joined(parts.formula),
    inputs = joined(parts.inputs),
    differences = joined(parts.differences),
    options = {},
    elsewhere = {},
  }
  for i, item in ipairs(items(parts.options)) do
    parsed.options[i] = option_note(item)
  end
  for i, item in ipairs(items(parts.elsewhere)) do
    parsed.elsewhere[i] = name_elsewhere(item)
  end
  return parsed
end

return header
