import"./chunk-OJ6UF3Z2.js";
