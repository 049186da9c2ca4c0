---The stock metrics as their headers describe them, and the ways to find one.
local core = require("lumet.core")
local header = require("lumet.runtime.scripts.header")
local suggest = require("lumet.runtime.suggest")

---@class lumet.Entry: lumet.Header
---@field name string
---@field field string Its folder under scripts/.

---@class lumet.Match
---@field name string What to type: a stock name, perhaps with options.
---@field field string
---@field summary string
---@field elsewhere string? The other library's name by which it was found.

local MOST_OFFERED = 4

local catalogue = {}

---Every stock metric, by field and then by name.
---@return lumet.Entry[]
function catalogue.entries()
  local entries, paths = {}, core.stock_names()
  table.sort(paths)
  for i, path in ipairs(paths) do
    local entry = header.parse(core.stock_source(path) --[[@as string]]) --[[@as lumet.Entry]]
    entry.field, entry.name = path:match("^(.*)%.(.*)$")
    entries[i] = entry
  end
  return entries
end

---Makes `MeanSquaredError` and `sklearn.metrics.mean_squared_error` alike.
---@param name string
---@return string
local function folded(name)
  return (name:gsub("^[%w_.]*%.", ""):lower():gsub("[%s_-]", ""))
end

---@param entry lumet.Entry
---@param other? lumet.NameElsewhere
---@return lumet.Match
local function match_of(entry, other)
  return {
    name = other and other.spelling or entry.name,
    field = entry.field,
    summary = entry.summary,
    elsewhere = other and ("%s %s"):format(other.library, other.name),
  }
end

---The entries that have a name which `fits`, here or else in another library.
---@param entries lumet.Entry[]
---@param fits fun(name: string, entry: lumet.Entry?): any Gets the entry with its own name only.
---@return lumet.Match[]
local function matches(entries, fits)
  local found = {}
  for _, entry in ipairs(entries) do
    local is_own, seen = fits(entry.name, entry), {}
    found[#found + 1] = is_own and match_of(entry) or nil
    for _, other in ipairs(is_own and {} or entry.elsewhere) do
      local match = fits(other.name) and match_of(entry, other)
      if match and not seen[match.name] then
        found[#found + 1], seen[match.name] = match, true
      end
    end
  end
  return found
end

---@param entries lumet.Entry[]
---@param word string
---@return lumet.Match[]
local function nearest(entries, word)
  local names = {}
  for i, entry in ipairs(entries) do
    table.insert(names, i, folded(entry.name)) -- ours come first, to win a tie
    for _, other in ipairs(entry.elsewhere) do
      names[#names + 1] = folded(other.name)
    end
  end
  local meant = suggest.nearest(folded(word), names)
  return matches(entries, function(name)
    return folded(name) == meant
  end)
end

---@param entries lumet.Entry[]
---@param word string
---@return lumet.Match[]
local function containing(entries, word)
  local part, phrase = folded(word), word:lower():gsub("_", " ")
  return matches(entries, function(name, entry)
    return (part ~= "" or word == "") and folded(name):find(part, 1, true)
      or entry and (entry.field == phrase or entry.summary:lower():find(phrase, 1, true))
  end)
end

---The metrics with `word` in their name, summary or names elsewhere, or as their field. Failing
---that, those of the nearest name.
---@param word string
---@return lumet.Match[]
function catalogue.search(word)
  local entries = catalogue.entries()
  local found = containing(entries, word)
  return #found > 0 and found or nearest(entries, word)
end

---The end of the message for a name that no stock metric has.
---@param word string
---@return string
function catalogue.advise(word)
  local entries, bare = catalogue.entries(), word:gsub("^.*%.", "")
  local found = matches(entries, function(name)
    return name == bare
  end)
  found = #found > 0 and found or nearest(entries, word)
  found = #found > 0 and found or containing(entries, word)
  if #found == 0 or #found > MOST_OFFERED then
    return #found > 0 and word ~= "" and ("`lumet list %s` shows some like it"):format(word)
      or "`lumet list` shows them all"
  end
  local offers = {}
  for i, match in ipairs(found) do
    local origin = match.elsewhere and (" (%s)"):format(match.elsewhere) or ""
    offers[i] = ("'%s'%s"):format(match.name, origin)
  end
  return ("did you mean %s?"):format(table.concat(offers, " or "))
end

return catalogue
