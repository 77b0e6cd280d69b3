import"./chunk-LL56ZE2W.js";
