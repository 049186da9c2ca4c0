---Readies a batch that is more than plain arrays: it has extra inputs, columns, or labels to be numbered.
local Journal = require("lumet.runtime.journal")
local columns = require("lumet.columns")
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")
local kinds = require("lumet.runtime.kinds")
local sandbox = require("lumet.runtime.scripts.sandbox")
local suggest = require("lumet.runtime.suggest")

---What a host says of a batch's inputs. It is the metatable of `extra`, and so goes where that does.
---@class lumet.Traits
---@field spare? table<string, boolean> Extra inputs that no script needs to read.
---@field names? table<string, string[]> By input: the order of its labels, or its columns' names.
---@field sorted? table<string, boolean> Inputs whose columns a glob has put in alphabetical order.

local WEIGHTS = { "weight", "weights", "sample_weights", "sample_weight" }
local NO_TRAITS = {}

local is_lists = core.fields_of

local intake = {}

---The labels that the REPL's class ids stand for.
---@type table<lumet.Tensor, string[]>
intake.texts = {}

---@param value any
---@return boolean
function intake.is_text(value)
  return type(value) == "table" and type(value[1]) == "string"
end

---@param extra any
---@return lumet.Traits
function intake.traits_of(extra)
  local traits = type(extra) == "table" and getmetatable(extra)
  return type(traits) == "table" and traits or NO_TRAITS
end

---@param instances lumet.Instance[]
---@param name any
---@return boolean
function intake.is_read(instances, name)
  for _, instance in ipairs(instances) do
    local signature = instance:signature()
    if signature.reads_all or signature.names[name] then
      return true
    end
  end
  return false
end

---@param instances lumet.Instance[]
---@param name string
---@return string
local function advise_on_unread(instances, name)
  local known = { y_true = true, y_pred = true }
  for _, instance in ipairs(instances) do
    if (instance.definition.fields.options or {})[name] ~= nil or name == "classes" then
      return ("it is an option, so give it where the metric is made: %s(%s=...)"):format(
        instance.name,
        name
      )
    end
    for spelled in pairs(instance:signature().names) do
      known[spelled] = true
    end
  end
  local weights = hints.either("--weight", "sample_weight, the argument after y_pred")
  local nearest = suggest.nearest(name, suggest.names(known))
  if name == "w" or suggest.nearest(name, WEIGHTS, 1) then
    return "give the weights as " .. weights
  elseif name:lower():find("mask") and not nearest then
    return "to leave rows out, give the mask as " .. weights
  end
  return nearest and ("did you mean '%s'?"):format(nearest)
    or ("leave it out, or have a script read extra.%s"):format(name)
end

---Refuses an extra input that no script reads, unless the host offered it as spare.
---@param instances lumet.Instance[]
---@param extra table<string, any>
---@param used? table<string, boolean> Those that the caller has a use for.
function intake.expect_read(instances, extra, used)
  local spare = intake.traits_of(extra).spare or NO_TRAITS
  for name in pairs(extra) do
    if not (spare[name] or used and used[name] or intake.is_read(instances, name)) then
      local subject = #instances > 1 and "no metric here reads"
        or instances[1].name .. " does not read"
      local advice = advise_on_unread(instances, tostring(name))
      core.fail(("%s an input named '%s'; %s"):format(subject, tostring(name), advice), "usage")
    end
  end
end

---Holds extra inputs to what the scripts say that they take.
---@param journal lumet.Journal
---@param instances lumet.Instance[]
---@param extra table<string, any>
local function check_extra_text(journal, instances, extra)
  for _, instance in ipairs(instances) do
    for name, kind in pairs(instance.definition.kinds) do
      if kind == "numbers" and intake.is_text(extra[name]) then
        local message = "%s takes numbers as %s, but that holds text, such as '%s'; correct it"
        core.fail(message:format(instance.name, name, extra[name][1]:sub(1, 40)), "shape")
      elseif
        kind == "labels"
        and intake.is_text(extra[name])
        and not instance.settings.exact_text
      then
        require("lumet.runtime.labels.spellings").note_all(
          journal,
          instance.labels,
          name,
          extra[name]
        )
      end
    end
  end
end

---Only a Lua host can give a plain number or string, which `==` does compare.
---@param instances lumet.Instance[]
---@param name string
---@param value any
local function expect_comparable(instances, name, value)
  for _, instance in ipairs(instances) do
    local other = instance:signature().compared[name]
    if other and (type(value) == "table" or type(value) == "userdata") then
      local message =
        "$x is a column or a tensor, so it never equals $y\n  fix: to compare each row, write $x:eq($y)"
      message = message .. (tonumber(other) and "; for a single number, $x:item() == $y" or "")
      local words = { x = "extra." .. name, y = other }
      core.fail(instance.definition.place .. message:gsub("%$(%a)", words))
    end
  end
end

---Makes each input the kind of column that the scripts take.
---@param collection lumet.Collection
---@param batch lumet.LabelBatch Its inputs are replaced.
---@param baselines? string[] The extra inputs that are other models' y_pred.
function intake.conform(collection, batch, baselines)
  local declared, first = collection.declared, collection.instances[1]
  for _, name in ipairs({ "y_true", "y_pred" }) do
    batch[name] =
      kinds.conform(intake.texts[batch[name]] or batch[name], name, declared[name], first)
  end
  local given = batch.extra
  for name, value in pairs(given or NO_TRAITS) do
    local is_baseline = false
    for _, baseline in ipairs(baselines or NO_TRAITS) do
      is_baseline = is_baseline or name == baseline
    end
    expect_comparable(collection.instances, name, value)
    local is_used = is_baseline or intake.is_read(collection.instances, name)
    local column = is_used
      and kinds.conform(value, name, declared[is_baseline and "y_pred" or name], first)
    if column and not rawequal(column, value) then -- the table may be the host's own
      batch.extra = rawequal(batch.extra, given)
          and setmetatable(sandbox.copy(given --[[@as table]]), getmetatable(given))
        or batch.extra
      batch.extra[name] = column
    end
  end
end

---The labels as class ids, and score columns in the order of those ids.
---@param journal lumet.Journal
---@param collection lumet.Collection
---@param batch lumet.LabelBatch Its y_true and y_pred are replaced.
---@param traits lumet.Traits
---@param predictions? string The input that stands for y_pred.
function intake.read(journal, collection, batch, traits, predictions)
  local names, pred, aside = traits.names or NO_TRAITS, predictions or "y_pred", {}
  intake.conform(collection, batch)
  batch.true_names, batch.pred_names = names.y_true, names[pred]
  batch.is_sorted = traits.sorted and traits.sorted[pred]
  if batch.extra then
    check_extra_text(journal, collection.instances, batch.extra)
  end
  for name, listed in pairs({ y_true = "true_names", y_pred = "pred_names" }) do
    local declared, value = collection.declared[name], batch[name]
    if
      declared and kinds.is_column[declared.kind]
      or columns.is_one(value) and columns.kind(value) ~= "text"
    then
      aside[name], batch[name], batch[listed] = value, nil, nil
    end
  end
  local has_labels = batch.pred_names
    or intake.is_text(batch.y_true)
    or intake.is_text(batch.y_pred)
  if
    has_labels or collection.needs_intake and (batch.y_true or batch.y_pred or not next(aside))
  then
    require("lumet.runtime.labels").read(journal, collection, batch)
  end
  batch.y_true, batch.y_pred = aside.y_true or batch.y_true, aside.y_pred or batch.y_pred
end

---An input with its columns in the order of y_true's, if their names pair them.
---@param input any
---@param name string
---@param traits lumet.Traits
---@return any
function intake.paired(input, name, traits)
  local names = traits.names or NO_TRAITS
  local positions = columns.kind(input) == "numbers"
    and names.y_true
    and names[name]
    and input:ndim() == 2
    and require("lumet.runtime.labels.columns").pair(names.y_true, names[name])
  for i, position in ipairs(positions or {}) do
    if position ~= i - 1 then
      return input:take(positions, -1)
    end
  end
  return input
end

---@param batch lumet.LabelBatch Its weights and extra inputs are replaced.
---@param traits lumet.Traits
local function pair_others(batch, traits)
  batch.weight = intake.paired(batch.weight, "sample_weight", traits)
  for name, input in pairs(traits.names and batch.extra or NO_TRAITS) do
    batch.extra[name] = intake.paired(input, name, traits)
  end
end

---@param journal lumet.Journal
---@param collection lumet.Collection
---@param batch lumet.LabelBatch
---@param around function?
local function read_and_update(journal, collection, batch, around)
  local traits = intake.traits_of(batch.extra)
  intake.read(journal, collection, batch, traits)
  pair_others(batch, traits)
  core.update_prepared(collection, batch.y_true, batch.y_pred, batch.weight, batch.extra, around)
end

---Whether the batch is only arrays that the first script reads, as most with extra inputs are.
---@param collection lumet.Collection
---@param y_true any
---@param y_pred any
---@param extra table<string, any>
---@return boolean
local function is_plain(collection, y_true, y_pred, extra)
  if
    collection.needs_intake
    or getmetatable(extra)
    or type(y_true) == "table"
    or type(y_pred) == "table"
    or is_lists(y_true)
    or is_lists(y_pred)
  then
    return false
  end
  local names = collection.instances[1]:signature().names
  for name, value in pairs(extra) do
    expect_comparable(collection.instances, name, value)
    if not names[name] or type(value) == "table" or is_lists(value) then
      return false
    end
  end
  return true
end

---@param collection lumet.Collection
---@param y_true any
---@param y_pred any
---@param weight any
---@param extra any
---@param around function?
function intake.update(collection, y_true, y_pred, weight, extra, around)
  if extra ~= nil and type(extra) ~= "table" then
    core.fail("extra inputs go in a table, by name: { held = positions }", "usage")
  elseif extra and is_plain(collection, y_true, y_pred, extra) then
    return core.update_prepared(collection, y_true, y_pred, weight, extra, around)
  elseif extra then
    intake.expect_read(collection.instances, extra)
  end
  local batch = { y_true = y_true, y_pred = y_pred, weight = weight, extra = extra }
  batch.keeps_columns = around ~= nil
  Journal.attempt(read_and_update, collection, batch, around)
end

---Numbers the labels that will come, before any row is counted.
---@param collection lumet.Collection
---@param y_true any
---@param y_pred any
---@param extra table<string, any>?
function intake.preview(collection, y_true, y_pred, extra)
  local batch = { y_true = y_true, y_pred = y_pred, is_preview = true }
  Journal.attempt(intake.read, collection, batch, intake.traits_of(extra))
end

---A blank collection, and rows as its hooks would get them: for `lumet check`, which makes its own batches.
---@param collection lumet.Collection
---@param rows lumet.CheckSettings
---@return lumet.Collection
---@return lumet.CheckSettings
function intake.for_check(collection, rows)
  local twin, batch, extra = collection:blank(), {}, rows.extra or {}
  for name, value in pairs(rows) do
    batch[name] = value
  end
  intake.expect_read(twin.instances, extra)
  intake.conform(twin, batch)
  extra = batch.extra or extra
  if rows.y_true or rows.y_pred then
    intake.read(Journal.new(), twin, batch, intake.traits_of(extra))
    pair_others(batch, intake.traits_of(extra))
  end
  batch.extra = {}
  for name, value in pairs(extra) do
    batch.extra[name] = intake.is_read(twin.instances, name) and value or nil
  end
  return twin, batch
end

return intake
