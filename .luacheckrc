std = "lua54"
max_line_length = false -- StyLua wraps code; messages and annotations stay in one piece
self = false
files["tests"] = { std = "+busted" }
files["lua/lumet/meta"] = { unused_args = false, ignore = { "241" } } -- stubs are never read
