import{m as a,n as b,o as c}from"./chunk-OKJHSFOG.js";import"./chunk-VHQACWU6.js";import"./chunk-NL3XLNSX.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
