-- The text of docs/catalogue.md, from the headers and defaults of the stock scripts.
local lumet = require("lumet") -- first, since it brings the other modules

local catalogue = require("lumet.runtime.scripts.catalogue")
local definition = require("lumet.runtime.scripts.definition")
local loader = require("lumet.runtime.scripts.loader")
local suggest = require("lumet.runtime.suggest")

local INTRODUCTION = [[
# The catalogue

Every stock metric and loss. Name one with any options, as in `lumet run 'f1(average=macro)'`.

```sh
lumet list correlation      # search names, descriptions and other libraries' names
lumet list roc_auc_score
lumet show r2 > my_r2.lua   # the source, as a start for your own
```

In a formula, `y` is y_true, `p` is y_pred and `w` the sample weight, unless it says otherwise.
Where weights are taken, sums and means are weighted, and weight 0 removes a row. A *loss* also has a gradient.
A result that is undefined is NaN, with a warning that says why.

This page is made from the comment at the top of each script under `scripts/`. After changing one, build, and run
`lua5.4 tests/catalogue/write.lua`.
]]

local page = { path = "docs/catalogue.md" }

-- What the script returns.
function page.fields(entry)
  return loader.run(loader.stock(entry.name))
end

-- Keeps text outside backticks from being read as Markdown or HTML.
local function escaped(text)
  return (
    (text .. "``"):gsub("([^`]*)(`[^`]*`)", function(prose, code)
      return prose:gsub("[*<|]", "\\%0") .. (code == "``" and "" or code)
    end)
  )
end

local function cell(text)
  return (escaped(text):gsub("\\?|", "\\|"))
end

local function literal(value)
  if type(value) == "number" then
    return ("%.6g"):format(value)
  elseif type(value) == "userdata" then
    return literal(value:totable())
  elseif type(value) ~= "table" then
    return tostring(value)
  end
  local items = {}
  for i, item in ipairs(value) do
    items[i] = literal(item)
  end
  return "{" .. table.concat(items, ", ") .. "}"
end

local function default_of(value)
  return rawequal(value, lumet.required) and "required"
    or rawequal(value, lumet.optional) and "none"
    or ("`%s`"):format(literal(value))
end

local function options_table(entry, defaults)
  local rows = { "| Option | Default | Meaning |", "|---|---|---|" }
  for _, note in ipairs(entry.options) do
    local names, values = {}, {}
    for i, name in ipairs(note.names) do
      names[i], values[i] = ("`%s`"):format(name), default_of(defaults[name])
    end
    local cells = { table.concat(names, ", "), table.concat(values, ", "), cell(note.text) }
    rows[#rows + 1] = "| " .. table.concat(cells, " | ") .. " |"
  end
  return table.concat(rows, "\n")
end

local function names_elsewhere(entry)
  local names = {}
  for i, other in ipairs(entry.elsewhere) do
    local spelling = other.spelling and (" is `%s`"):format(other.spelling) or ""
    names[i] = ("%s `%s`%s"):format(other.library, other.name, spelling)
  end
  return names[1] and table.concat(names, "; ") .. "."
end

local function traits(checked)
  local said = {}
  said[#said + 1] = checked.is_loss and "A loss." or nil
  local better = checked.fields.better
  said[#said + 1] = better and better:gsub("^.", string.upper) .. " is better." or nil
  said[#said + 1] = checked.fields.batch_dependent
      and "It depends on how rows are batched or ordered."
    or nil
  return table.concat(said, " ")
end

local function section(entry)
  local checked = definition.check(page.fields(entry), entry.name)
  local source = ("[Source](../scripts/%s/%s.lua)"):format(entry.field, entry.name)
  local opening = table.concat({ escaped(entry.summary), traits(checked), source }, " ")
  local blocks, facts = { "### " .. entry.name, (opening:gsub("  ", " ")) }, {}
  blocks[#blocks + 1] = entry.notes and escaped(entry.notes)
  for _, fact in ipairs({
    { "Formula", entry.formula },
    { "Inputs", entry.inputs },
    { "Elsewhere", names_elsewhere(entry) },
    { "Differences", entry.differences },
  }) do
    facts[#facts + 1] = fact[2] and ("- **%s:** %s"):format(fact[1], escaped(fact[2]))
  end
  blocks[#blocks + 1] = table.concat(facts, "\n")
  blocks[#blocks + 1] = entry.options[1] and options_table(entry, checked.fields.options)
  return table.concat(blocks, "\n\n") .. "\n"
end

function page.text()
  local links, sections = {}, {}
  for _, entry in ipairs(catalogue.entries()) do
    if not links[entry.field] then
      links[entry.field] = {}
      sections[#sections + 1] = ("## %s\n"):format((entry.field:gsub("^.", string.upper)))
    end
    table.insert(links[entry.field], ("[%s](#%s)"):format(entry.name, entry.name))
    sections[#sections + 1] = section(entry)
  end
  local index = { "| Field | Names |", "|---|---|" }
  for _, field in ipairs(suggest.names(links)) do
    index[#index + 1] = ("| %s | %s |"):format(field, table.concat(links[field], ", "))
  end
  return table.concat(
    { INTRODUCTION, table.concat(index, "\n") .. "\n", table.concat(sections, "\n") },
    "\n"
  )
end

return page
