-- Lua takes every tensor and number for true.
local conditions = require("lumet.runtime.scripts.conditions")
local core = require("lumet.core")
local dir = require("pl.dir")
local loader = require("lumet.runtime.scripts.loader")
local lumet = require("lumet")
local support = require("tests.lua.support")

local function source_of(body)
  return ('local lumet = require("lumet") return function(y, p, w, extra)\n%s\nend'):format(body)
end

local function found_by_check(source)
  return conditions.in_script({ name = "user.lua", source = source }, { thorough = true })[""]
end

-- Each has what the fix must say.
local DIRECT = {
  ["return y:eq(0) and p:eq(2)"] = "y:eq(0):logical_and(p:eq(2))",
  ["return y:isnan() or p:isnan()"] = "y:isnan():logical_or(p:isnan())",
  ["return not y:gt(0)"] = "y:gt(0):logical_not()",
  ["return ((y:gt(0))) and p or -p"] = "lumet.where",
  ["return w and y:gt(0) and p"] = "logical_and",
  ["return w or y:gt(0) or p"] = "logical_or",
  ["return lumet.eq(y, 0) and p"] = "logical_and",
  ["return require('lumet')['lt'](y, 0) and p"] = "logical_and",
  ["local l = lumet local eq = l.eq return eq(y, 0) and p"] = "logical_and",
  ["return y:one_hot(2):flatten() and p"] = "logical_and",
  ["return y:astype('bool') or p"] = "logical_or",
  ["return 1 - y:gt(0) and p"] = "(1 - y:gt(0)):logical_and(p)",
  ["return { chosen = extra.x:ge{ 0 } and p }"] = "logical_and",
  ["if p:isnan():any() then return y end"] = "p:isnan():any() == 1",
  ["if w then return y elseif lumet.all(p) then return p end"] = "lumet.all(p) == 1",
  ["if not p:gt(0):all() then return y end"] = "p:gt(0):all() == 0",
  ["if w and (extra.x or p:any()) then return y end"] = "p:any() == 1",
  ["if w and p:any() or #p > 1 then return y end"] = "p:any() == 1",
  ["if p:gt(0) then return y end"] = "p:gt(0):any() == 1",
  ["if p:gt(0):any(1) then return y end"] = "is a mask",
  ["local m = p:gt(0) if m[0] then return y end"] = "m[0] == 1",
  ["if p:gt(0):item() then return y end"] = "== 1",
  ["if y[0] then return y end"] = "y[0] ~= 0",
  ["if p:gt(0):sum() then return y end"] = "~= 0",
  ["return p / (w:sum() or 1)"] = "w:sum() ~= 0",
  ["while p:gt(1):any() do p = p / 2 end"] = "== 1",
  ["repeat p = p / 2 until p:lt(1):all()"] = "== 1",
  ["assert(p:gt(0), 'positive')"] = "lumet.expect(p:gt(0)",
  ["assert(p:isfinite():all())"] = "== 1",
  ["if p:any() == true then return y end"] = "never equals true",
  ["lumet.expect(y ~= 0, 'not zero')"] = "y:ne(0)",
  ["if y:gt(0) == 1 then return y end"] = ":any() == 1",
  ["local t = { all = lumet.List(), any = 0 } return extra.x:all() and t"] = "== 1",
  ["local own = { any = next } if p:gt(0):any() then return own end"] = "== 1",
}

local THROUGH_VARIABLES = {
  "local a, b = y:gt(0), p:lt(0) return a and b",
  "local a = y:gt(0) local b = a return not b",
  "local bad = p:isnan():any() if bad then return y end",
  "local bad = false for i = 0, 2 do bad = bad or p[i]:isnan():any() end if bad then return y end",
  "local m if w then m = y:gt(0) else m = y:lt(0) end return m and p",
  "local m = y m = m:gt(0) return m or p",
  "local function inside(x) return x:gt(0) end return inside(y) and p",
  "local function both(a, b) return a and b end return both(y:gt(0), p:gt(0))",
  "local function either(a, b) return a or b end return either(y:gt(0), p:gt(0))",
  "local t = { hit = y:gt(0) } return t.hit and p:gt(0)",
  "seen = p:any() if seen then return y end",
  "for _, hit in ipairs(y:gt(0):totable()) do if hit then return y end end",
  "local hits = y:gt(0):totable() if hits[1] then return y end",
  "local n = y:gt(0):sum() return n and p / n or p",
}

local RIGHT = {
  "if p:isnan():any() == 1 and not (y:all() ~= 0) then return y end",
  "return w and w[0] or 1",
  "return p * (w and w:sum() or #p)",
  "return w and y:gt(0) or p",
  "return w and y:gt(0) or extra.x and y:lt(0) or p",
  "local m = extra.ignore and y:ne(extra.ignore) if m then return p, m end",
  "local m if w then m = y:gt(0) end return p, m and m:logical_not() or nil",
  "local m = y:gt(0) if w then m = nil end if m then return p end",
  "local m for i = 1, 2 do if m then return p end m = y:gt(i) end",
  "local m = extra.mask or y:gt(0) return p, m",
  "local function masked(x, m) if m then return x * m end return x end return masked(p, y:gt(0))",
  "local function all_of(m) m = m or y:gt(0) return m end return all_of(p:gt(0))",
  "local function maybe(x) if w then return x:gt(0) end end if maybe(y) then return p end",
  "local t = {} t.mask = t.mask or y:gt(0) if t.mask then return p end",
  "local t = { x = p:any() } if extra.x then return t end",
  "local m = p:any() do local m = w if m then return y end end",
  "if not y or p:ndim() == 1 and p:dtype() then return p end",
  "return (p:mean() or 0) + (y[0] or 1) + assert(p:abs())",
  'local s = \'if m:any() then\' .. "\\" a:eq(0) and b" .. [=[ ]] not m:all() ]=] -- m:any() or 1',
  "--[==[\nif m:any() then ]] ]==] return 1e-3 + 0x1e+1 - .5",
  "local set = {} function set:any() return false end if set:any() or extra.set:any() then return y end",
  "local Set = setmetatable({}, extra.class) if Set:all() then return y end",
  "if extra.list:any(function(x) return x end) then return y end",
  "local lumet = extra.other if lumet.eq(1, 2) then return y end",
  "local function cell(y, p) return y == 1 and p[1] and 1 end return cell(1, {})",
  "local T = {} function T:update(y_true, y_pred) return y_true == 1 and y_pred[1] and 2 end",
  "for i = 1, 2 do if i == 1 then goto next end ::next:: end",
}

describe("written directly, a script does not load with", function()
  for body, fix in pairs(DIRECT) do
    it(body, function()
      support.assert_fails(function()
        support.load(source_of(body))
      end, "user.lua:2: ", fix)
    end)
  end

  it("any operation that gives a mask", function()
    local x, masks = lumet.tensor({ { 0, 1 }, { 1, 1 } }), 0
    for name, operation in pairs(core.methods) do
      for _, call in ipairs({ { "y:%s()" }, { "y:%s(1)", 1 }, { "y:%s(2)", 2 } }) do
        local ok, made = pcall(operation, x, call[2])
        if ok and type(made) == "userdata" and made:dtype() == "bool" then
          masks = masks + 1
          support.assert_fails(function()
            support.load(source_of("return " .. call[1]:format(name) .. " or p"))
          end, "is a mask")
        end
      end
    end
    assert.is_true(masks >= 14)
  end)
end)

describe("through variables, a check finds", function()
  for _, body in ipairs(THROUGH_VARIABLES) do
    it(body, function()
      assert.matches("^user.lua:2: .* for true\n  fix: ", found_by_check(source_of(body))[1])
    end)
  end
end)

describe("nothing is wrong with", function()
  for _, body in ipairs(RIGHT) do
    it(body, function()
      support.load(source_of(body))
      assert.are.same({}, found_by_check(source_of(body)))
    end)
  end

  it("the stock scripts, or the library", function()
    for _, folder in ipairs({ "scripts", "lua" }) do
      for _, path in ipairs(dir.getallfiles(folder, "*.lua")) do
        local file = loader.file(path)
        local script = folder == "lua" and { name = "", source = "", modules = { file } } or file
        for _, found in pairs(conditions.in_script(script, { thorough = true })) do
          assert.are.same({}, found)
        end
      end
    end
  end)
end)

describe("a required file", function()
  local folder = os.tmpname()

  local function load_with(module, body)
    os.remove(folder)
    dir.makepath(folder)
    require("pl.utils").writefile(folder .. "/part.lua", module)
    require("pl.utils").writefile(folder .. "/main.lua", source_of(body))
    return lumet.new(folder .. "/main.lua")
  end

  teardown(function()
    dir.rmtree(folder)
  end)

  it("is held to the same, each time, even if its name is worked out", function()
    local metric =
      load_with("\n\nreturn function(x) return not x:gt(0) end", "return require('pa' .. 'rt')(y)")
    for _ = 1, 2 do
      support.assert_fails(function()
        metric:update({ 1 })
      end, "part.lua:3: ", "logical_not")
    end
  end)

  it("may give the script a method of its own", function()
    local module = "return { any = function() return false end }"
    local metric = load_with(module, "local set = require('part') return set:any() and y or 2 * y")
    metric:update({ 1 })
    assert.are.equal(2, metric:result())
  end)
end)

describe("hooks that a Lua host gives", function()
  local function is_positive(x)
    return x:gt(0):all() and 1 or 0
  end

  it("are held to the same, with the functions that they use", function()
    support.assert_fails(function()
      lumet.new({
        update = function(_, y_true)
          return y_true == 0
        end,
      })
    end, "conditions_spec.lua:", "y_true:eq(0)")
    support.assert_fails(function()
      lumet.new(function(y_true)
        return y_true * is_positive(y_true)
      end)
    end, "conditions_spec.lua:", "x:gt(0):all() == 1")
    support.assert_fails(function()
      lumet.new(load("return function(y) return not y:gt(0) end")())
    end, ":1: ", "logical_not")
  end)

  it("may use an object with a method of its own, whatever else is in their file", function()
    local set = load("return { any = function() return false end }")()
    local metric = lumet.new(function(y_true)
      return set:any() and y_true or 2 * y_true
    end)
    metric:update({ 1 })
    assert.are.equal(2, metric:result())
  end)
end)
