-- Adds a --constraint that keeps a job on the nodes where its GPU code runs. docs/slurm.md says how to
-- install it. Whatever goes wrong here, the job is submitted as it was, with a warning.

local LAUNCHGATE = "launchgate"
-- By default the site file lies beside this script.
local SITE_FILE = debug.getinfo(1, "S").source:match("^@(.*/)") .. "launchgate-site.yaml"
local TIMEOUT_SECONDS = 60
-- Whether to refuse a job that every kind of node would fail.
local REFUSE_IF_NO_NODE_FITS = false

local MOST_SCRIPT_BYTES = 1024 * 1024

local function tell(text)
  for line in text:gmatch("[^\n]+") do
    slurm.log_info("%s", line)
  end
end

local function option(options, name)
  local value = options[name]
  return type(value) == "string" and value ~= "" and value ~= "unset" and value or nil
end

local function quoted(text)
  return "'" .. text:gsub("'", "'\\''") .. "'"
end

local function asks_for_gpu(options)
  for _, name in ipairs({ "gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task" }) do
    if (option(options, name) or "0"):match("[1-9]%d*$") then
      return true
    end
  end
  return ((option(options, "gres") or "") .. (option(options, "tres-per-task") or "")):find("gpu") ~= nil
end

-- Commas part the paths. So do colons between absolute paths, as a module file joins them.
local function split_paths(list)
  local paths = {}
  for item in list:gmatch("[^,]+") do
    for path in item:gmatch(item:sub(1, 1) == "/" and "[^:]+" or ".+") do
      table.insert(paths, path)
    end
  end
  return paths
end

-- What Pyxis's --container-image names: a SquashFS file, or [USER@][REGISTRY#]IMAGE[:TAG].
local function pyxis_image(options)
  local spank = type(options.spank) == "table" and options.spank or {}
  local image = option(spank.pyxis or {}, "container-image")
  if not image or image:match("^%.?%.?/") then
    return image
  end
  return "docker://" .. image:gsub("^docker://", ""):gsub("^[^#/]*@([^#]*#)", "%1"):gsub("#", "/")
end

-- The text of the job's commands, with a batch script's if it is a file.
local function commands_of(options)
  local argv = options.argv or {}
  local text = option(options, "wrap") or table.concat(argv, " ")
  local script = options.type == "sbatch" and argv[1] and argv[1]:sub(1, 5) ~= "/dev/" and io.open(argv[1])
  if script then
    -- A pipe cannot seek, and reading it would take the script away from sbatch.
    text = script:seek("set") and script:read(MOST_SCRIPT_BYTES) or text
    script:close()
  end
  return text
end

-- The SIF files that are named literally in a command with Apptainer's --nv.
local function apptainer_images(options)
  local images, seen = {}, {}
  for line in commands_of(options):gsub("\\\r?\n", " "):gmatch("[^\n]+") do
    local image = not line:match("^%s*#") and line:match("%s%-%-nv%s.-([^%s\"']+%.sif)%f[^%w._-]")
    if image and not image:find("[$~`*]") and not seen[image] then
      seen[image] = true
      table.insert(images, image)
    end
  end
  return images
end

-- Returns the paths to judge, and any further flags for them.
local function paths_of(options)
  local named = (" " .. (option(options, "comment") or "")):match("%slaunchgate:(%S+)")
  if named then
    return named == "off" and {} or split_paths(named)
  end
  if not asks_for_gpu(options) then
    return {}
  end
  local bundle, image = option(options, "container"), pyxis_image(options)
  if bundle then
    return { "rootfs:" .. bundle .. "/rootfs" }
  end
  if image then
    return { image }, "--runtime=enroot"
  end
  local images = apptainer_images(options)
  return #images > 0 and images or split_paths(os.getenv("LAUNCHGATE_PATHS") or "")
end

-- Returns launchgate's exit status, the constraint, and what it wrote for a person.
local function place(options, paths, flags)
  local words = { "timeout", TIMEOUT_SECONDS, quoted(LAUNCHGATE), "place --slurm --allow-unknown", flags or "" }
  table.insert(words, quoted("--site=" .. SITE_FILE))
  if option(options, "constraint") then
    table.insert(words, quoted("--constraint=" .. options.constraint))
  end
  table.insert(words, "--")
  for _, path in ipairs(paths) do
    table.insert(words, quoted(path))
  end
  local command = string.format("cd %s && %s", quoted(option(options, "chdir") or "."), table.concat(words, " "))
  -- Lua 5.1 does not give a command's exit status, so the shell prints it on a last line.
  local pipe = assert(io.popen("exec 2>&1 </dev/null; out=$(" .. command .. [[); printf '\n%s %s' $? "$out"]]))
  local output = pipe:read("*a")
  pipe:close()
  local report, status, constraint = output:match("^(.*)\n(%d+) ([^\n]*)$")
  return assert(tonumber(status), output), constraint, report
end

local function add_constraint(options)
  -- A step runs on the nodes that its job already has.
  if options.type == "srun" and (os.getenv("SLURM_JOB_ID") or option(options, "jobid")) then
    return slurm.SUCCESS
  end
  local paths, flags = paths_of(options)
  if #paths == 0 then
    return slurm.SUCCESS
  end
  local status, constraint, report = place(options, paths, flags)
  if status == 0 and constraint ~= "" then
    options.constraint = constraint
    tell("launchgate: using --constraint=" .. quoted(constraint))
    return slurm.SUCCESS
  end
  tell(report)
  if status == 1 and constraint ~= "" then
    tell("launchgate: warning: no kind of node here runs " .. table.concat(paths, ", "))
    return REFUSE_IF_NO_NODE_FITS and slurm.ERROR or slurm.SUCCESS
  end
  error(status == 124 and "no answer in " .. TIMEOUT_SECONDS .. " seconds" or "exit status " .. status, 0)
end

function slurm_cli_pre_submit(options)
  local finished, result = pcall(add_constraint, options)
  if finished then
    return result
  end
  tell("launchgate: warning: the job is submitted unchecked: " .. tostring(result))
  return slurm.SUCCESS
end

function slurm_cli_setup_defaults()
  return slurm.SUCCESS
end

function slurm_cli_post_submit()
  return slurm.SUCCESS
end
