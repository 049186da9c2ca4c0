---Lets the metrics of a collection share what a function makes of their batch.
local batch_key = require("lumet.core").batch_key

---Wraps `fn(y_true, y_pred, weight, options)`, so that it runs once for the same tensors in the same
---batch, unless the options that it depends on differ.
---@generic F: function
---@param fn F It gives six results at most.
---@param names string[] Those options. Their values are not tables.
---@return F
return function(fn, names)
  local count, values, batch, first, second, third = #names, {}, nil, nil, nil, nil
  local kept = setmetatable({}, { __mode = "v" }) -- so that no batch is kept alive
  return function(y_true, y_pred, weight, options)
    local now, a, b, c = batch_key(y_true, y_pred, weight)
    if not now then
      return fn(y_true, y_pred, weight, options)
    end
    ---@type table|false|nil
    local last = now == batch and a == first and b == second and c == third and kept[1]
    for i = 1, count do
      if options[names[i]] ~= values[i] then
        values[i], last, batch = options[names[i]], nil, nil
      end
    end
    if not last then
      last = { fn(y_true, y_pred, weight, options) }
      kept[1], batch, first, second, third = last, now, a, b, c
    end
    return last[1], last[2], last[3], last[4], last[5], last[6]
  end
end
