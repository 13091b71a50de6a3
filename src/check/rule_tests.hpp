#pragma once

#include <graft/check.hpp>
