import"./chunk-GXPQQGX7.js";
